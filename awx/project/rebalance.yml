---
- name: Begin the job
  ansible.builtin.import_playbook: berth.placement.awx_job

- name: Rebalance VMs
  ansible.builtin.import_playbook: berth.placement.rebalance
