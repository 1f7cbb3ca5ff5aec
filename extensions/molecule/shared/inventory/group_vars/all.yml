---
lab_provider: "{{ lookup('ansible.builtin.env', 'LAB_PROVIDER') }}"
lab_site: "{{ lookup('ansible.builtin.env', 'LAB_SITE') }}"
lab_file: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/lab.json"
lab: "{{ lookup('ansible.builtin.file', lab_file) | from_json }}"
lab_socket: "{{ lab.url | regex_replace('^unix:', '') }}"
# Read afresh at each use.
lab_state: "{{ lookup('ansible.builtin.url', lab.url ~ '/lab/state', use_proxy=false) | from_json }}"
hook_log: "{{ lab_file | dirname }}/hooks.log"
hook_calls: "{{ lookup('ansible.builtin.file', hook_log).splitlines() }}"

# For each provider: which key of the lab's state file fills each connection option, and the VMs' own keys.
labs:
  proxmox:
    login: {api_url: url, api_token: token}
    control_plane:
      image: debian-12
      addresses: [192.0.2.11/24, 192.0.2.12/24, 192.0.2.13/24]
      gateway: 192.0.2.1
    workers: {image: debian-12}
  maas:
    login: {api_url: url, api_token: token}
    control_plane:
      image: ubuntu/noble
      user_data: |
        #cloud-config
        runcmd: [join-the-cluster]
    workers: {image: ubuntu/noble}
  aws:
    login: {endpoint_url: url, region: region, access_key: access_key, secret_key: secret_key}
  lxd:
    login: {api_url: url}

berth_connection: >-
  {{ dict(labs[lab_provider].login | zip(labs[lab_provider].login.values() | map('extract', lab)), provider=lab_provider) }}

control_plane: >-
  {{ {'name': 'cp', 'count': 3, 'cpu': 2, 'memory': '4GiB', 'control_plane': 'k8s'}
     | combine(labs[lab_provider].control_plane) }}

workers: >-
  {{ {'name': 'worker', 'count': 2, 'cpu': 4, 'memory': '8GiB', 'disk': '20GiB', 'anti_affinity': ['workers']}
     | combine(labs[lab_provider].workers) }}
