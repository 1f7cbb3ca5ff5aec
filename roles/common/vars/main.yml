---
# The options of every module, for the tasks that call one directly and for hooks.
__berth_site: >-
  {{ berth_connection | berth.placement.from_text('berth_connection')
     | combine({'policy': berth_policy | berth.placement.from_text('berth_policy')}) }}

__berth_saved_plan: "{{ berth_plan | berth.placement.from_text('berth_plan') }}"

# Jinja evaluates each variable that a template names, even in a branch that is not taken. A lookup waits its turn,
# so that a drain which rebuilds nothing does not need the files and secrets that berth_vms may read.
__berth_default_replacements: >-
  {{ lookup('ansible.builtin.vars', 'berth_vms')
     if 'replace' in berth_allow | string | lower and query('ansible.builtin.varnames', '^berth_vms$') else [] }}
