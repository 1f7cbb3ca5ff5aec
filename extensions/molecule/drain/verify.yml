---
- name: Verify the drain
  hosts: localhost
  gather_facts: false
  vars:
    member: "{{ hook_calls | map('regex_search', 'cp-[0-9]') | select | first }}"
  tasks:
    - name: Read the lab
      ansible.builtin.import_tasks: ../shared/tasks/read_lab.yml

    - name: Only the template and the VM with a device stay, and nothing runs there
      ansible.builtin.assert:
        that:
          - left | map(attribute='key') | sort == ['debian-12', 'gpu-1']
          - left | map(attribute='value.running') is not any
      vars:
        left: "{{ guests | dict2items | selectattr('value.node', 'eq', 'pve1') | list }}"

    - name: The VMs moved live, and the container by a restart
      ansible.builtin.assert:
        that:
          - migrations | length == 3
          - "['app-1', member, 'dns-1'] | map('extract', guests, 'running') is all"
          - "['app-1', member, 'dns-1'] | map('extract', guests, 'stops') | list == [0, 0, 1]"

    - name: The host's hook ran first, and then two for each of the four guests
      ansible.builtin.assert:
        that:
          - hook_calls[0] == 'before_drain pve1'
          - hook_calls | length == 9

    - name: The hooks ran on either side of each move
      ansible.builtin.assert:
        that: hook_calls[hook_calls.index(before) + 1] == after
        quiet: true
      loop: [app-1, "{{ member }}", dns-1, gpu-1]
      vars:
        before: before_move pve1 {{ item }} up on pve1
        after: after_move pve1 {{ item }} {{ 'down' if item == 'gpu-1' else 'up' }} on {{ guests[item].node }}
