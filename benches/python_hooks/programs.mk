# The Python package on this profile's library, without the wait for a wheel.
$(BUILD)/python/scopestats/_core.abi3.so: $(wildcard python/src/* python/scopestats/*.py) $(HEADERS) | $(LIBS)
	mkdir -p $(@D)
	cp -r python/setup.py python/src $(BUILD)/python
	cp -r python/scopestats/*.py include $(@D)
	ln -sfn ../../lib $(@D)/lib
	cd $(BUILD)/python && "$(CURDIR)/build/venv/bin/python" setup.py --quiet build_ext --inplace --force
