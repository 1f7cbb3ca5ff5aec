---
- name: Verify the repair
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the lab
      ansible.builtin.import_tasks: ../shared/tasks/read_lab.yml

    - name: The guest that can move live did so, between its two hooks, and nothing else moved
      ansible.builtin.assert:
        that:
          - migrations | length == 1
          - guests['app-1'].node != guests['dns-1'].node
          - hook_calls == ['before_move pve1 app-1 up on pve1', 'after_move pve1 app-1 up on ' ~ guests['app-1'].node]
