---
# Berth's playbooks run on the controller and talk to the API, so the inventory needs no hosts.
all:
  hosts: {}
