---
lab_file: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/lab.json"
lab: "{{ lookup('ansible.builtin.file', lab_file) | from_json }}"
hook_log: "{{ lab_file | dirname }}/hooks.log"
hook_calls: "{{ lookup('ansible.builtin.file', hook_log).splitlines() }}"

berth_connection:
  provider: proxmox
  api_url: "{{ lab.url }}"
  api_token: "{{ lab.token }}"

control_plane:
  name: cp
  count: 3
  cpu: 2
  memory: 4GiB
  image: debian-12
  control_plane: k8s
  addresses: [192.0.2.11/24, 192.0.2.12/24, 192.0.2.13/24]
  gateway: 192.0.2.1

workers:
  name: worker
  count: 2
  cpu: 4
  memory: 8GiB
  disk: 20GiB
  image: debian-12
  anti_affinity: [workers]
