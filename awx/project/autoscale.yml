---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job

- name: Right-size VMs
  ansible.builtin.import_playbook: berth.placement.autoscale
