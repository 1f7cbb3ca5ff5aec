---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job

- name: Deprovision VMs
  ansible.builtin.import_playbook: berth.placement.deprovision
