---
- name: Name the parts of the Proxmox lab's state
  ansible.builtin.set_fact:
    guests: "{{ lab_state.guests }}"
    migrations: "{{ lab_state.migrations }}"
