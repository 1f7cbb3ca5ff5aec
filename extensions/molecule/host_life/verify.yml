---
- name: Verify what is stored, and what the status says of it
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.status
  tasks:
    - name: Read the lab
      ansible.builtin.import_tasks: ../shared/tasks/read_lab.yml

    - name: Only pve2 has a cordon, no VM has pve3 for its home, and app-1 has its rule
      ansible.builtin.assert:
        that:
          - lab_state.pools | select('search', 'cordon') | map('regex_search', 'pve.') | list == ['pve2']
          - guests['db-1'].tags == []
          - "'berth.anti_affinity.app' in guests['app-1'].tags"

    - name: The status has that cordon with its reason, and no leftover
      ansible.builtin.assert:
        that:
          - berth_status_result.status.cordons | map(attribute='reason') | list == ['a disk is failing']
          - berth_status_result.status.leftovers == []
