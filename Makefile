# SPDX-License-Identifier: GPL-2.0

KVER ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KVER)/build
DESTDIR ?=
BUILD ?= $(or $(SOFTIB_BUILD),build)
CMAKE_FLAGS ?=
DEB_ARCH ?=

MODULE_BUILD := $(abspath $(BUILD))/module/$(KVER)
TEST_MODULE_BUILD := $(abspath $(BUILD))/module/$(KVER)-test
USER_BUILD := $(abspath $(BUILD))/user
DEB_BUILD := $(abspath $(BUILD))/deb
LAB_KERNEL := $(abspath $(BUILD))/lab/exported-kernel
INSTALLED_MODULE := $(DESTDIR)/lib/modules/$(KVER)/updates/softib.ko
INSTALLED_TEST_MODULE := $(dir $(INSTALLED_MODULE))softib_test.ko

LIBRARY_PACKAGES := libfmt-dev libibverbs-dev libmnl-dev
USER_PACKAGES := cmake g++ libcli11-dev make nlohmann-json3-dev \
	$(if $(DEB_ARCH),crossbuild-essential-$(DEB_ARCH) $(LIBRARY_PACKAGES:=:$(DEB_ARCH)),$(LIBRARY_PACKAGES))
DEB_SOURCES := CHANGELOG.md CMakeLists.txt COPYING Documentation Kbuild LICENSES README.md debian \
	drivers uapi userspace

need_packages = bash -c 'source selftests/lab/lib/common.sh && need_packages "$$@"' make $(1)

MAKEFLAGS += --no-print-directory
export DESTDIR
export SOFTIB_BUILD := $(abspath $(BUILD))

define HELP
On this machine (KVER=<release> and DESTDIR=<directory> are honoured):
  make deps       install the packages that make needs
  make check-kernel  say why the module cannot be built for a kernel, if it cannot
  make            build the module and the provider
  make install    install them
  make uninstall  remove them
  make deb        build Debian packages, in $(BUILD)/deb (DEB_ARCH= cross-builds)
  make lab-deb    those, and softib-lab with its kernel
  make netlink    generate the netlink family's C from its spec
  make clean      remove what was built

In virtual machines, with all set-up done for you:
  make demo       run ib_write_bw between two guests (KERNEL=)
  make shell      open a shell on a managed fabric, or RUN= a command (GUESTS= DIR= KERNEL= BACKEND=)
  make test       run the tests (SUITES= SCRIPTS= SOFTIB_LONG=1)
  make test-install  try the packages, a clone, a reboot and make shell (slow; SCRIPTS=)
  make torture    fuzz, simulate, plant bugs, misbehave, tear down and soak (hours; PARTS=)
  make bench      compare softib, rxe and sockets (HALVES= KERNEL= ROUNDS= CASES= CONTENDERS=
                  NETWORKS=), or two commits of softib (COMMITS=)
  make lint       run the style checks and static analysers (LINTERS=)
endef

.PHONY: all module test-module provider user-config install install-module install-provider \
	install-tests install-test-module uninstall deb lab-deb clean deps demo shell test test-install \
	torture bench lint netlink help check-kernel

all: module provider

$(KDIR)/Makefile:
	$(error No headers for Linux $(KVER) in $(KDIR). Run 'sudo make deps', or set KVER or KDIR)

check-kernel: $(KDIR)/Makefile
	@drivers/softib/check-kernel $(KDIR)

# Kbuild writes beside the sources, so each kernel builds in its own tree of links to them.
# $(call kbuild,DIRECTORY,SOURCES)
define kbuild
@mkdir -p $(1)
@find $(1) -xtype l -delete
@cp -rsf $(addprefix $(CURDIR)/,$(2)) $(1)
+$(MAKE) -C $(KDIR) M=$(1) modules
endef

module: check-kernel
	$(call kbuild,$(MODULE_BUILD),Kbuild drivers uapi)

test-module: check-kernel
	$(call kbuild,$(TEST_MODULE_BUILD),selftests/module/*)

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

install-test-module: test-module
	install -D -m 644 $(TEST_MODULE_BUILD)/softib_test.ko $(INSTALLED_TEST_MODULE)
	$(DEPMOD)

install-tests: provider install-test-module
	cmake --install $(USER_BUILD) --component tests

# A trial installation tells which files the provider has.
uninstall: provider
	DESTDIR=$(USER_BUILD)/trial cmake --install $(USER_BUILD) >/dev/null
	rm -rf $(USER_BUILD)/trial
	sed 's|^|$(DESTDIR)|' $(USER_BUILD)/install_manifest.txt | xargs -d '\n' rm -fv \
		$(INSTALLED_MODULE) $(INSTALLED_TEST_MODULE)
	$(DEPMOD)

# dpkg-buildpackage writes in and beside its source, so it gets a copy.
deb:
	@$(call need_packages,build-essential debhelper dh-dkms $(USER_PACKAGES))
	rm -rf $(DEB_BUILD)
	mkdir -p $(DEB_BUILD)/softib
	cp -r $(DEB_SOURCES) $(DEB_BUILD)/softib
	cd $(DEB_BUILD)/softib && env -u DESTDIR -u MAKEFLAGS -u MAKELEVEL \
		dpkg-buildpackage --no-sign --jobs=$(or $(SOFTIB_JOBS),auto) $(DEB_ARCH:%=--host-arch=%) \
		$${SOFTIB_LAB_KERNEL:+--build-profiles=pkg.softib.lab}
	rm -rf $(DEB_BUILD)/softib

lab-deb:
	rm -rf $(LAB_KERNEL)
	selftests/lab/lab export-kernel $(LAB_KERNEL)
	SOFTIB_LAB_KERNEL=$(LAB_KERNEL) $(MAKE) deb

clean:
	rm -rf $(addprefix $(BUILD)/,module user deb lab host lint softib-lab shell.log torture results)

deps:
	@scripts/install-deps $(KVER) $(KDIR) $(USER_PACKAGES) ibverbs-providers kmod

demo:
	@selftests/lab/lab build $(or $(KERNEL),6.12) install
	@selftests/lab/lab run --kernel $(or $(KERNEL),6.12) -- selftests/lab/demo

# RUN is for the guest's shell alone: neither make nor the host's shell may expand it.
unexport RUN
shell: export SOFTIB_RUN := $(value RUN)
shell: export SOFTIB_DIR := $(or $(value DIR),$(CURDIR))
shell:
	@selftests/lab/shell $(if $(KERNEL),--kernel $(KERNEL)) $(if $(BACKEND),--backend $(BACKEND)) \
		--guests $(or $(GUESTS),2) --share "$$SOFTIB_DIR" $${SOFTIB_RUN:+-- bash -c "$$SOFTIB_RUN"}

test:
	@selftests/run

test-install:
	@selftests/install/run

torture:
	@selftests/runner/torture/run

bench:
	@selftests/bench/run

lint:
	@.ci/lint

netlink:
	@.ci/ynl-regen

help:
	@:$(info $(HELP))
