"""Just enough protobuf to build Perfetto traces by field number, and to take them apart."""

import struct


def varint(value):
    value &= (1 << 64) - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out) + bytes([value])


def message(*fields, **numbered):
    """message((1, "a"), f2=7): ints, floats, text and bytes; a list repeats the field."""
    out = bytearray()
    for number, values in [*fields, *((int(key[1:]), v) for key, v in numbered.items())]:
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                out += varint(number << 3) + varint(value)
            elif isinstance(value, float):
                out += varint(number << 3 | 1) + struct.pack("<d", value)
            else:
                data = value.encode() if isinstance(value, str) else value
                out += varint(number << 3 | 2) + varint(len(data)) + data
    return bytes(out)


def packed(values):
    return b"".join(map(varint, values))


def read_varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def fields(data, at=0):
    """Yields (number, int or bytes)."""
    while at < len(data):
        tag, at = read_varint(data, at)
        if tag & 7 == 0:
            value, at = read_varint(data, at)
        else:
            size, at = read_varint(data, at) if tag & 7 == 2 else ({1: 8, 5: 4}[tag & 7], at)
            value, at = data[at:at + size], at + size
        yield tag >> 3, value


def decode(data):
    """{number: [values]}"""
    out = {}
    for number, value in fields(data):
        out.setdefault(number, []).append(value)
    return out
