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
    rules:
      # Tests, programs and their helpers may import any layer.
      - {linters: [depguard], path: '_test\.go$|^(cmd|bench|examples|\.ci|internal/(demo|testkit))/'}
  settings:
    # Imports point downwards. The layers, from the top: cmd; pkg; cli; ops and ingest; worker;
    # replay; spill and store; natsx; operator; format; joinfile; record; spec; parse, names and version.
    # Each one-line rule denies a layer to all files but those of that layer and the layers above.
    depguard:
      rules:
        pkg: {deny: [{pkg: github.com/jetjoin/jetjoin/pkg}], files: ["**/internal/**"]}
        cli: {deny: [{pkg: github.com/jetjoin/jetjoin/internal/cli}], files: ["!**/pkg/**", "!**/internal/cli/**"]}
        ops: {deny: [{pkg: github.com/jetjoin/jetjoin/internal/ops}], files: ["!**/pkg/**", "!**/internal/{cli,ops}/**"]}
        ingest: {deny: [{pkg: github.com/jetjoin/jetjoin/internal/ingest}], files: ["!**/pkg/**", "!**/internal/{cli,ops,ingest}/**"]}
        worker: {deny: [{pkg: github.com/jetjoin/jetjoin/internal/worker}], files: ["!**/pkg/**", "!**/internal/{cli,ops,ingest,worker}/**"]}
        replay: {deny: [{pkg: github.com/jetjoin/jetjoin/internal/replay}], files: ["!**/pkg/**", "!**/internal/{cli,ops,ingest,worker,replay}/**"]}
        store: {deny: [{pkg: github.com/jetjoin/jetjoin/internal/store}], files: ["!**/pkg/**", "!**/internal/{cli,ops,ingest,worker,replay,store}/**"]}
        natsx: {deny: [{pkg: github.com/jetjoin/jetjoin/internal/natsx}], files: ["!**/pkg/**", "!**/internal/{cli,ops,ingest,worker,replay,store,natsx}/**"]}
        spill: {deny: [{pkg: github.com/jetjoin/jetjoin/internal/spill}], files: ["!**/pkg/**", "!**/internal/{cli,ops,worker,replay,spill}/**"]}
        operator: {deny: [{pkg: github.com/jetjoin/jetjoin/internal/operator}], files: ["!**/pkg/**", "!**/internal/{cli,ops,ingest,worker,replay,spill,store,natsx,operator}/**"]}
        format: {deny: [{pkg: github.com/jetjoin/jetjoin/internal/format}], files: ["!**/pkg/**", "!**/internal/{cli,ops,ingest,worker,replay,spill,store,natsx,operator,format}/**"]}
        joinfile: {deny: [{pkg: github.com/jetjoin/jetjoin/internal/joinfile}], files: ["!**/pkg/**", "!**/internal/{cli,ops,ingest,worker,replay,spill,store,natsx,operator,format,joinfile}/**"]}
        record: {deny: [{pkg: github.com/jetjoin/jetjoin/internal/record}], files: ["!**/pkg/**", "!**/internal/{cli,ops,ingest,worker,replay,spill,store,natsx,operator,format,joinfile,record}/**"]}
        spec: {deny: [{pkg: github.com/jetjoin/jetjoin/internal/spec}], files: ["!**/pkg/**", "!**/internal/{cli,ops,ingest,worker,replay,spill,store,natsx,operator,format,joinfile,record,spec}/**"]}

        ops-and-ingest-need-no-worker:
          files: ["**/internal/{ops,ingest}/**"]
          deny: [{pkg: github.com/jetjoin/jetjoin/internal/worker}]
        parts-of-a-worker-share-only-commit:
          list-mode: lax
          files: ["**/internal/worker/*/**"]
          allow: [github.com/jetjoin/jetjoin/internal/worker/commit, github.com/jetjoin/jetjoin/internal/worker/router/]
          deny: [{pkg: github.com/jetjoin/jetjoin/internal/worker}]
        one-file-chooses-the-operator:
          list-mode: lax
          files: ["**/internal/{worker,replay}/**", "!**/internal/replay/operators.go"]
          allow: [github.com/jetjoin/jetjoin/internal/operator/query, github.com/jetjoin/jetjoin/internal/operator/report]
          deny: [{pkg: github.com/jetjoin/jetjoin/internal/operator/}]
        operators-do-no-io:
          files: ["**/internal/{operator,record,spec,parse}/**", "**/internal/joinfile/*.go"]
          deny: [{pkg: os}, {pkg: net}, {pkg: sync}, {pkg: context}, {pkg: log}]
        natsx-knows-no-joins:
          list-mode: lax
          files: ["**/internal/natsx/**"]
          allow: [github.com/jetjoin/jetjoin/internal/natsx, github.com/jetjoin/jetjoin/internal/format/stored]
          deny: [{pkg: github.com/jetjoin}]
        no-nats-below-natsx:
          files: ["**/internal/{operator,format,joinfile,record,spec,parse,names,version}/**", "**/pkg/{join,subjects}/**"]
          deny: [{pkg: github.com/nats-io}, {pkg: github.com/synadia-io}, {pkg: github.com/jetjoin/jetjoin/internal/store}]
        jetstream-through-store-and-natsx:
          files: ["**/internal/worker/*/**", "**/internal/replay/**"]
          deny: [{pkg: github.com/nats-io/nats.go/jetstream}, {pkg: github.com/synadia-io}]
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
