# Builds the programs that `run` drives, and cuts the snippets out of the manual.
out := ../../build/clients
manual := ../../docs/sessions.md
snippets := tidemark.py tidemark_name.py tidemark.rb application_controller.rb tidemark.js Tidemark.java
CXXFLAGS := -std=c++23 -Wall -Wextra -Wconversion -Werror

.DELETE_ON_ERROR:
all: $(addprefix $(out)/,pqxx_flow connector_flow go_flow JdbcFlow.class) $(addprefix $(out)/snippets/,$(snippets)) \
  node/node_modules/.package-lock.json

$(out)/snippets:
	mkdir -p $@

# A snippet runs from the comment that names its file to the end of its block.
$(out)/snippets/%: $(manual) | $(out)/snippets
	sed -En '/^(#|\/\/) (.*\/)?$*$$/,/^```$$/p' $< | sed '$$d' >$@
	test -s $@

# The distribution's libpqxx is C++17.
$(out)/pqxx_flow: CXXFLAGS += -std=c++17
$(out)/pqxx_flow: LDLIBS := -lpqxx -lpq
$(out)/connector_flow: LDLIBS := -lmysqlcppconn
$(out)/%_flow: cpp/%_flow.cpp | $(out)/snippets
	$(CXX) $(CXXFLAGS) $< -o $@ $(LDLIBS)

$(out)/go_flow: go/flow.go | $(out)/snippets
	GO111MODULE=off GOPATH=/usr/share/gocode CGO_ENABLED=0 GOCACHE=$(abspath $(out))/go-cache go build -o $@ $<

$(out)/JdbcFlow.class: $(wildcard java/*.java) $(out)/snippets/Tidemark.java
	javac -Werror -cp /usr/share/java/HikariCP.jar -d $(out) $^

node/node_modules/.package-lock.json: node/package-lock.json
	cd node && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
