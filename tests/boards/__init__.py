"""Emulated boards that resemble the images that people ship; see docs/testing.md."""
