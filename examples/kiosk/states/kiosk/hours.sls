{% from 'kiosk/map.jinja' import kiosk %}

{% for event, verb in [('open', 'start'), ('close', 'stop')] %}
kiosk-{{ event }}:
  cron.{{ 'present' if kiosk.hours else 'absent' }}:
    - name: systemctl {{ verb }} kiosk
    - identifier: kiosk-{{ event }}
    {% if kiosk.hours %}
    - hour: {{ kiosk.hours[event] }}
    - minute: 0
    {% endif %}
{% endfor %}
