# Debian's tinyxml2, with a hook at each function's entry and exit.
build/tinyxml2/tinyxml2.cpp:
	tools/debian-source.sh tinyxml2 build/tinyxml2

$(BUILD)/benches/tinyxml2: benches/adapters/parse_xml.cpp build/tinyxml2/tinyxml2.cpp
	mkdir -p $(@D)
	$(CXX) -O2 -g -finstrument-functions -Ibuild/tinyxml2 $^ -o $@
