---
- name: Verify what is left
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the lab
      ansible.builtin.import_tasks: ../shared/tasks/read_lab.yml

    - name: The workers are gone, and everything else still runs
      ansible.builtin.assert:
        that:
          - guests | reject('eq', 'debian-12') | sort == kept
          - kept | map('extract', guests, 'running') is all
      vars:
        kept: [app-1, app-2, cp-1, cp-2, cp-3, db-1, dns-1, dns-2, gpu-1]
