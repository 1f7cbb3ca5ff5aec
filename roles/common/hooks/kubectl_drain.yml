---
# For berth_before_move: empties the Kubernetes node that runs on the VM, if there is one.
- name: List the Kubernetes nodes
  ansible.builtin.import_tasks: ../../common/hooks/parts/list_nodes.yml

- name: Empty the VM's node
  delegate_to: localhost
  become: false
  vars:
    __berth_machine: "{{ (berth_vm.hostname | default(berth_vm.name, true)) | lower | regex_escape }}"
    __berth_all_nodes: "{{ (__berth_nodes.stdout | from_json)['items'] }}"
    # An id that is only a number may as well be that of a VM on another site.
    __berth_by_id: >-
      {{ [] if berth_vm.id is match('[0-9]+$') else __berth_all_nodes | selectattr('spec.providerID', 'defined')
         | selectattr('spec.providerID', 'search', '/' ~ berth_vm.id | regex_escape ~ '$') | list }}
    __berth_by_name: "{{ __berth_all_nodes | selectattr('metadata.name', 'match', __berth_machine ~ '($|[.])') | list }}"
    __berth_its_nodes: "{{ __berth_by_id or __berth_by_name }}"
    __berth_node: "{{ __berth_its_nodes | first }}"
  when: __berth_its_nodes | length > 0
  block:
    - name: Check that only one node answers to the VM's name
      ansible.builtin.assert:
        that: __berth_its_nodes | length == 1
        fail_msg: "Any of {{ __berth_its_nodes | map(attribute='metadata.name') | join(', ') }} may be this VM's node"
        quiet: true

    # The note comes first, so that a run that dies here leaves no cordon without one.
    - name: Note on the node that its cordon is Berth's to lift
      ansible.builtin.command:
        argv: [kubectl, annotate, --overwrite, node, "{{ __berth_node.metadata.name }}", "berth.placement/cordoned-for={{ berth_vm.id }}"]
      when: not __berth_node.spec.unschedulable | default(false)
      changed_when: true

    - name: Cordon the node
      ansible.builtin.command:
        argv: [kubectl, cordon, "{{ __berth_node.metadata.name }}"]
      changed_when: not __berth_node.spec.unschedulable | default(false)

    # The pods of a node that is down never confirm their end.
    - name: Evict its pods
      ansible.builtin.command:
        argv:
          - kubectl
          - drain
          - "{{ __berth_node.metadata.name }}"
          - --ignore-daemonsets
          - --delete-emptydir-data
          - --timeout={{ berth_wait_timeout | int }}s
      when: __berth_node.status.conditions | selectattr('type', 'eq', 'Ready') | selectattr('status', 'eq', 'True') | list | length > 0
      changed_when: true
