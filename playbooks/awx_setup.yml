---
- name: Set up AWX
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the role
      ansible.builtin.import_role:
        name: berth.placement.awx_setup
        rolespec_validate: false  # The role checks its variables itself, with shorter messages.
