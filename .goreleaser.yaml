# "goreleaser release --snapshot --clean" writes archives and .deb files to dist/. See docs/install.md.
version: 2
project_name: cadastre

builds:
  - main: ./cmd/cadastre
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true] # which stamps the version
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_arm64, windows_amd64]

archives:
  - wrap_in_directory: true
    files: [README.md, docs]
    format_overrides:
      - goos: windows
        formats: [zip]

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The Cadastre maintainers <maintainers@example.com>
    section: games
    description: |-
      backend of a persistent multiplayer world
      A map of cities, live statistics and a history that outsiders can verify,
      replicated with Raft and served over HTTP.
    dependencies: [passwd]
    contents:
      - src: docs/deploy/cadastre.service
        dst: /usr/lib/systemd/system/cadastre.service
      - src: docs/deploy/debian/node.env
        dst: /etc/cadastre/node.env
        type: config
        file_info: {mode: 0600}
      - src: README.md
        dst: /usr/share/doc/cadastre/README.md
      - src: docs
        dst: /usr/share/doc/cadastre/docs
    scripts:
      postinstall: docs/deploy/debian/postinst
      preremove: docs/deploy/debian/prerm
      postremove: docs/deploy/debian/postrm

snapshot:
  version_template: "{{ .Version }}+{{ .CommitTimestamp }}.{{ .ShortCommit }}" # a later commit is an upgrade

release:
  disable: true
changelog:
  disable: true
