---
sams.software-updater:
  updater: sams.software.Regexp

sams.software.Regexp:
  rules:
    - match: '^/pkg/(?P<name>[^/]+)/(?P<release>[\d.]+)(?P<rest>[^/]*)/'
      software: "%(name)s"
      version: "%(release)s"
      versionstr: "%(release)s%(rest)s 100%%"
    - &own
      match: '/home/(?P<who>[^/]{,8})/'
      software: "by %%(user)s"
      version: ""
      versionstr: "%(who)s for %%(project)s"
      user_provided: True
    - <<: *own
      match: '/scratch/(?P<who>\w+)/run\Z'
    - match: '/bin/'
      software: system
      version: 1.10
      versionstr: ~
      ignore: yes
  rewrite:
    - match:
        software: 'vasp'
        version: '(?P<short>\d+\.\d+)'
      update:
        software: VASP
        version: '%(short)s'
        versionstr: '%(software)s/%(version)s'
