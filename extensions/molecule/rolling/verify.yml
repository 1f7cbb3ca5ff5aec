---
- name: Verify the rolling maintenance
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the lab
      ansible.builtin.import_tasks: ../shared/tasks/read_lab.yml

    - name: Each node was patched while it was empty and Ceph was clean, and was restored after its reboot
      ansible.builtin.assert:
        that: hook_calls == expected
      vars:
        expected:
          - patch pve1 guests=0 clean=True noout
          - after_restore pve1 rebooted=True
          - patch pve2 guests=0 clean=True noout
          - after_restore pve2 rebooted=True

    - name: Every guest is running at home
      ansible.builtin.assert:
        that:
          - names | map('extract', guests, 'node') | list == ['pve1', 'pve1', 'pve1', 'pve2', 'pve2', 'pve3']
          - names | map('extract', guests, 'running') is all
      vars:
        names: [app-1, dns-1, gpu-1, app-2, dns-2, db-1]

    - name: No flag, cordon or hold is left
      ansible.builtin.assert:
        that:
          - lab_state.ceph.flags == []
          - lab_state.pools | select('search', 'cordon|noout') | list == []
