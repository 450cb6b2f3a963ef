# SPDX-License-Identifier: GPL-2.0

KVER ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KVER)/build
DESTDIR ?=
BUILD ?= $(or $(SOFTIB_BUILD),build)
CMAKE_FLAGS ?=
KERNEL ?= 6.12

MODULE_BUILD := $(abspath $(BUILD))/module/$(KVER)
USER_BUILD := $(abspath $(BUILD))/user
INSTALLED_MODULE := $(DESTDIR)/lib/modules/$(KVER)/updates/softib.ko

MAKEFLAGS += --no-print-directory
export DESTDIR
export SOFTIB_BUILD := $(abspath $(BUILD))

define HELP
On this machine (KVER=<release> and DESTDIR=<directory> are honoured):
  make deps       install the packages that make needs
  make            build the module and the provider
  make install    install them
  make uninstall  remove them
  make clean      remove what was built

In virtual machines, with all set-up done for you:
  make demo       run ib_write_bw between two guests (KERNEL=)
  make test       run the tests (SUITES= SCRIPTS= SOFTIB_LONG=1)
  make bench      race softib, rxe and sockets (KERNEL= ROUNDS= CASES= CONTENDERS=)
  make lint       run the style checks and static analysers (LINTERS=)
endef

.PHONY: all module provider user-config install install-module install-provider install-tests \
	uninstall clean deps demo test bench lint help

all: module provider

$(KDIR)/Makefile:
	$(error No headers for Linux $(KVER) in $(KDIR). Run 'sudo make deps', or set KVER or KDIR)

# Kbuild writes beside the sources, so each kernel builds in its own tree of links to them.
module: $(KDIR)/Makefile
	@mkdir -p $(MODULE_BUILD)
	@find $(MODULE_BUILD) -xtype l -delete
	@cp -rsf $(addprefix $(CURDIR)/,Kbuild drivers uapi) $(MODULE_BUILD)
	$(MAKE) -C $(KDIR) M=$(MODULE_BUILD) modules

user-config:
	@command -v cmake >/dev/null || { echo "cmake is missing. Run 'sudo make deps'" >&2; exit 1; }
	cmake -S . -B $(USER_BUILD) --log-level=WARNING $(CMAKE_FLAGS)

provider: user-config
	$(MAKE) -C $(USER_BUILD)

install: install-module install-provider

# A staged tree is indexed by whoever unpacks it.
DEPMOD = $(if $(DESTDIR),,/sbin/depmod $(KVER))

install-module: module
	install -D -m 644 $(MODULE_BUILD)/softib.ko $(INSTALLED_MODULE)
	$(DEPMOD)

install-provider: provider
	cmake --install $(USER_BUILD)

install-tests: provider
	cmake --install $(USER_BUILD) --component tests

# A trial installation tells which files the provider has.
uninstall: provider
	DESTDIR=$(USER_BUILD)/trial cmake --install $(USER_BUILD) >/dev/null
	rm -rf $(USER_BUILD)/trial
	sed 's|^|$(DESTDIR)|' $(USER_BUILD)/install_manifest.txt | xargs -d '\n' rm -fv $(INSTALLED_MODULE)
	$(DEPMOD)

clean:
	rm -rf $(addprefix $(BUILD)/,module user lab host lint results)

deps:
	@bash -c 'source selftests/lab/lib/common.sh && need_packages "$$@"' make \
		cmake g++ ibverbs-providers kmod libcli11-dev libfmt-dev libibverbs-dev libmnl-dev make \
		nlohmann-json3-dev \
		$(if $(wildcard $(KDIR)/Makefile),,linux-headers-$(KVER))

demo:
	@selftests/lab/lab build $(KERNEL) install
	@selftests/lab/lab run --kernel $(KERNEL) -- selftests/lab/demo

test:
	@selftests/run

bench:
	@selftests/bench/run

lint:
	@.ci/lint

help:
	@:$(info $(HELP))
