---
- name: Verify the new VMs
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the lab
      ansible.builtin.import_tasks: ../shared/tasks/read_lab.yml

    - name: Each VM exists once, and runs
      ansible.builtin.assert:
        that:
          - guests | select('match', 'cp|worker') | sort == made
          - made | map('extract', guests, 'running') is all
      vars:
        made: [cp-1, cp-2, worker-1, worker-2]

    - name: The new members keep clear of the existing one, and the workers of each other
      ansible.builtin.assert:
        that:
          - guests['app-1'].node == 'pve1'
          - "['cp-1', 'cp-2'] | map('extract', guests, 'node') | sort == ['pve2', 'pve3']"
          - guests['worker-1'].node != guests['worker-2'].node

    - name: Sizes and addresses are as asked
      ansible.builtin.assert:
        that:
          - guests['worker-1'].config.cores | int == 4
          - guests['worker-1'].config.memory | int == 8192
          - "'size=20G' in guests['worker-1'].config.scsi0"
          - "'ip=192.0.2.12/24' in guests['cp-2'].config.ipconfig0"
