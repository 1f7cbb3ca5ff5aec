---
# For ansible-builder: an image that holds this checkout as the collection berth.placement. See docs/awx.md.
version: 3

images:
  base_image:
    name: quay.io/centos/centos:stream9

dependencies:
  python_interpreter:
    package_system: python3.11
    python_path: /usr/bin/python3.11
  ansible_core:
    package_pip: ansible-core>=2.19
  ansible_runner:
    package_pip: ansible-runner
  # ansible-builder finds the Python libraries in each collection's requirements.txt.
  galaxy:
    collections:
      - name: ./berth
        type: dir
  # For hooks, which log in to hosts.
  system:
    - openssh-clients [platform:rpm]
    - sshpass [platform:rpm]

additional_build_files:
  - {src: ../LICENSE, dest: berth}
  - {src: ../README.md, dest: berth}
  - {src: ../galaxy.yml, dest: berth}
  - {src: ../requirements.txt, dest: berth}
  - {src: ../meta, dest: berth/meta}
  - {src: ../playbooks, dest: berth/playbooks}
  - {src: ../plugins, dest: berth/plugins}
  - {src: ../roles, dest: berth/roles}
