---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job

- name: Drain hosts
  ansible.builtin.import_playbook: berth.placement.drain
