{% set available = salt['cp.list_states']() %}
base:
  '*':
    - common
{% for role in grains['roles'] if 'roles.' ~ role in available %}
    - roles.{{ role }}
{% endfor %}
{% if 'hosts.' ~ grains['id'] in available %}
    - hosts.{{ grains['id'] }}
{% endif %}
