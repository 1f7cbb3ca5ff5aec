---
- name: Verify the restore
  hosts: localhost
  gather_facts: false
  vars:
    residents: [app-1, dns-1, gpu-1]
  tasks:
    - name: Read the lab
      ansible.builtin.import_tasks: ../shared/tasks/read_lab.yml

    - name: The guests left, and run on pve1 again
      ansible.builtin.assert:
        that:
          - migrations | map(attribute='target') | select('eq', 'pve1') | list | length == 2
          - residents | map('extract', guests, 'node') | unique == ['pve1']
          - residents | map('extract', guests, 'running') is all

    - name: The hook ran after each guest was back, and the host's hook last
      ansible.builtin.assert:
        that:
          - hook_calls[:-1] | sort == residents | map('regex_replace', '(.+)', expected) | list
          - hook_calls[-1] == 'after_restore pve1'
      vars:
        expected: after_move pve1 \1 up on pve1
