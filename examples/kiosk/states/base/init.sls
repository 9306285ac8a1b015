{{ pillar.get('timezone', 'Etc/UTC') }}:
  timezone.system

{% for ssid, psk in pillar.get('wifi', {}).items() %}
wifi-{{ loop.index }}:
  wifi.present:
    - name: {{ ssid | json }}
    - psk: {{ psk | json }}
    - powersave: False
{% endfor %}

journal-in-memory:
  file.managed:
    - name: /etc/systemd/journald.conf.d/volatile.conf
    - makedirs: True
    - contents: |
        [Journal]
        Storage=volatile
        RuntimeMaxUse=32M
  service.running:
    - name: systemd-journald
    - watch:
      - file: journal-in-memory
