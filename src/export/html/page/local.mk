embedded += generated/page.js src/export/html/page/page.css src/export/html/page/page.html

page_modules = \
	src/export/html/page/address.js \
	src/export/html/page/brush.js \
	src/export/html/page/carry-over.js \
	src/export/html/page/counters.js \
	src/export/html/page/dom.js \
	src/export/html/page/events.js \
	src/export/html/page/explain.js \
	src/export/html/page/file-detail.js \
	src/export/html/page/file-source.js \
	src/export/html/page/file-totals.js \
	src/export/html/page/findings.js \
	src/export/html/page/flame.js \
	src/export/html/page/format.js \
	src/export/html/page/graph.js \
	src/export/html/page/header.js \
	src/export/html/page/histogram.js \
	src/export/html/page/hot-spots.js \
	src/export/html/page/info.js \
	src/export/html/page/keys.js \
	src/export/html/page/layout.js \
	src/export/html/page/live-bar.js \
	src/export/html/page/live.js \
	src/export/html/page/load.js \
	src/export/html/page/main.js \
	src/export/html/page/marks.js \
	src/export/html/page/model.js \
	src/export/html/page/mouse.js \
	src/export/html/page/paint-row.js \
	src/export/html/page/paint.js \
	src/export/html/page/pending.js \
	src/export/html/page/pieces.js \
	src/export/html/page/rows.js \
	src/export/html/page/rpc.js \
	src/export/html/page/search.js \
	src/export/html/page/selection.js \
	src/export/html/page/server-source.js \
	src/export/html/page/sql.js \
	src/export/html/page/stacks.js \
	src/export/html/page/table.js \
	src/export/html/page/tabs.js \
	src/export/html/page/timeline.js \
	src/export/html/page/tip.js \
	src/export/html/page/types.js \
	src/export/html/page/usage.js \
	src/export/html/page/view.js

# The tarball has the bundle, so that only a checkout needs esbuild.
EXTRA_DIST += $(page_modules) eslint.config.mjs package-lock.json package.json tsconfig.json
MAINTAINERCLEANFILES = generated/page.js

# It runs in the modules' folder, since the bundle names each by its path from there.
generated/page.js: $(page_modules)
	$(AM_V_GEN)$(MKDIR_P) generated && \
		(cd $(<D) && $(ESBUILD) --bundle --format=esm --log-level=warning main.js) >$@.tmp && \
		mv $@.tmp $@
