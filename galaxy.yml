---
namespace: berth
name: placement
version: 0.2.0
readme: README.md
authors:
  - Berth contributors
description: Picks hosts for VMs and empties hosts for maintenance, with a verified plan for every change.
license:
  - GPL-3.0-or-later
tags:
  - aws
  - cloud
  - infrastructure
  - maas
  - proxmox
dependencies: {}
# Galaxy requires this key. The project has no public repository yet.
repository: https://example.org/berth/placement
build_ignore:
  - ".*"
  - "*.tar.gz"
  - "*/.*"
  - Makefile
  - awx
  - demo
  - docs/reference/generate.py
  - extensions
  - pyproject.toml
  - tests
  - uv.lock
