version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    presets:
      - std-error-handling
  settings:
    # Imports point towards engine and format. docs/design.md has the layout.
    depguard:
      rules:
        engine:
          list-mode: lax
          files: ["**/internal/engine/**", "!$test"]
          allow:
            - github.com/jetjoin/jetjoin/internal/engine
            - github.com/jetjoin/jetjoin/internal/format$
            - github.com/jetjoin/jetjoin/internal/names
          deny:
            - {pkg: github.com/jetjoin/jetjoin, desc: the engine depends only on names and versions}
            - {pkg: github.com/nats-io, desc: the engine does no I/O}
            - {pkg: github.com/synadia-io, desc: the engine does no I/O}
            - {pkg: os, desc: the engine has no I/O and no goroutine}
            - {pkg: net, desc: the engine has no I/O and no goroutine}
            - {pkg: sync, desc: the engine has no I/O and no goroutine}
            - {pkg: context, desc: the engine has no I/O and no goroutine}
            - {pkg: log, desc: the engine has no I/O and no goroutine}
        format:
          list-mode: lax
          files: ["**/internal/format/**", "!$test"]
          allow:
            - github.com/jetjoin/jetjoin/internal/engine
            - github.com/jetjoin/jetjoin/internal/format
          deny:
            - {pkg: github.com/jetjoin/jetjoin, desc: formats depend only on the engine}
            - {pkg: github.com/nats-io, desc: only the store talks with JetStream}
            - {pkg: github.com/synadia-io, desc: only the store talks with JetStream}
        log:
          list-mode: lax
          files: ["**/internal/format/shardlog/**", "!$test"]
          deny:
            - {pkg: github.com/jetjoin/jetjoin/internal/operator/match, desc: a log entry decodes to events without the core}
        store:
          list-mode: lax
          files: ["**/internal/store/**", "!$test"]
          allow:
            - github.com/jetjoin/jetjoin/internal/engine
            - github.com/jetjoin/jetjoin/internal/format
          deny:
            - {pkg: github.com/jetjoin/jetjoin, desc: the store depends only on the engine and formats}
        worker:
          list-mode: lax
          files: ["**/internal/worker/*/**", "!$test"]
          allow:
            - github.com/jetjoin/jetjoin/internal/engine
            - github.com/jetjoin/jetjoin/internal/format
            - github.com/jetjoin/jetjoin/internal/store
            - github.com/jetjoin/jetjoin/internal/worker/commit
          deny:
            - {pkg: github.com/jetjoin/jetjoin, desc: the parts of a worker depend only on what is below them}
            - {pkg: github.com/nats-io/nats.go/jetstream, desc: only the store talks with JetStream}
            - {pkg: github.com/synadia-io, desc: only the store talks with JetStream}
        process:
          list-mode: lax
          files: ["**/internal/worker/*.go", "!$test"]
          allow:
            - github.com/jetjoin/jetjoin/internal/engine
            - github.com/jetjoin/jetjoin/internal/format
            - github.com/jetjoin/jetjoin/internal/store
            - github.com/jetjoin/jetjoin/internal/term
            - github.com/jetjoin/jetjoin/internal/worker
          deny:
            - {pkg: github.com/jetjoin/jetjoin, desc: a worker depends on nothing that operates it}
        ops:
          list-mode: lax
          files: ["**/internal/ops/**", "!$test"]
          deny:
            - {pkg: github.com/jetjoin/jetjoin/pkg, desc: the public packages are faces over the internal ones}
            - {pkg: github.com/jetjoin/jetjoin/internal/cli, desc: flags are for cmd}
        ingest:
          list-mode: lax
          files: ["**/internal/ingest/**", "!$test"]
          deny:
            - {pkg: github.com/jetjoin/jetjoin/internal/worker, desc: files are read and published without a worker}
            - {pkg: github.com/jetjoin/jetjoin/internal/ops, desc: files are read and published without a worker}
            - {pkg: github.com/jetjoin/jetjoin/internal/cli, desc: files are read and published without a worker}
        load:
          list-mode: lax
          files: ["**/internal/joinfile/load/**", "!$test"]
          allow:
            - github.com/jetjoin/jetjoin/internal/engine
          deny:
            - {pkg: github.com/jetjoin/jetjoin, desc: join files are read with the engine alone}
        face:
          list-mode: lax
          files: ["**/pkg/join/**", "**/pkg/subjects/**", "!$test"]
          allow:
            - github.com/jetjoin/jetjoin/internal/engine
            - github.com/jetjoin/jetjoin/internal/names
            - github.com/jetjoin/jetjoin/internal/joinfile/load
          deny:
            - {pkg: github.com/jetjoin/jetjoin, desc: these are faces over the engine and names}
            - {pkg: github.com/nats-io, desc: they need no NATS}
            - {pkg: github.com/synadia-io, desc: they need no NATS}
    nolintlint:
      require-explanation: true
      require-specific: true
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/jetjoin/jetjoin
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
