---
# For berth_after_move: opens the node that kubectl_drain.yml cordoned for the VM. Another's cordon is left.
- name: List the Kubernetes nodes
  ansible.builtin.import_tasks: ../../common/hooks/parts/list_nodes.yml

- name: Open the VM's node
  delegate_to: localhost
  become: false
  vars:
    __berth_node: >-
      {%- for node in (__berth_nodes.stdout | from_json)['items']
          if node.metadata.get('annotations', {}).get('berth.placement/cordoned-for') == berth_vm.id -%}
      {{ node.metadata.name if loop.first else '' }}
      {%- endfor -%}
  when: __berth_node is truthy
  block:
    - name: Wait until the node, or its replacement, is ready
      ansible.builtin.command:
        argv: [kubectl, wait, --for=condition=Ready, --timeout=0, "node/{{ __berth_awaited }}"]
      vars:
        __berth_new_name: "{{ berth_vm.replacement.hostname | default(berth_vm.name, true) }}"
        # A replacement's node is named as the old one was, with or without the domain.
        __berth_awaited: "{{ __berth_node | regex_replace('^[^.]+', __berth_new_name) if 'replacement' in berth_vm else __berth_node }}"
      register: __berth_ready
      until: __berth_ready.rc == 0
      retries: "{{ berth_wait_timeout | int // 10 + 1 }}"
      delay: 10
      changed_when: false
      when: berth_vm.outcome == 'done' and berth_vm.running | default(berth_vm.action != 'stop' and berth_vm.mode != 'offline')

    # A VM that was replaced is about to be deleted, so no pod may return to it.
    - name: Lift the cordon
      ansible.builtin.command:
        argv: [kubectl, uncordon, "{{ __berth_node }}"]
      when: "'replacement' not in berth_vm and berth_vm.outcome != 'deleted'"
      changed_when: true

    - name: Take the note off
      ansible.builtin.command:
        argv: [kubectl, annotate, node, "{{ __berth_node }}", berth.placement/cordoned-for-]
      when: "'replacement' not in berth_vm"
      changed_when: true
