---
- name: Verify the sizes
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the lab
      ansible.builtin.import_tasks: ../shared/tasks/read_lab.yml

    - name: The VM grew by one restart
      ansible.builtin.assert:
        that:
          - guests['db-1'].config.memory | int == 12288
          - guests['db-1'].config.cores | int == 6
          - guests['db-1'].running
          - guests['db-1'].stops == 1

    - name: The container shrank while it ran, and nothing moved
      ansible.builtin.assert:
        that:
          - guests['dns-1'].config.memory | int == 1024
          - guests['dns-1'].stops == 0
          - migrations == []
