# The compiler runs natively and cross-compiles, so other platforms need no emulator.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src

# A layer of their own, so that editing the source does not download them again.
COPY go.mod go.sum ./
RUN go mod download

COPY . ./
ARG TARGETOS TARGETARCH VERSION
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/jetjoin/jetjoin/internal/cli.version=$VERSION" \
    -o rootfs/usr/local/bin/ ./cmd/worker ./cmd/feeder

# State that does not fit in memory goes here by default, and so do an embedded server's files.
RUN mkdir -m 1777 rootfs/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/rootfs/ /
ENV PATH=/usr/local/bin
# A number, because Kubernetes cannot tell from a name that a user is not root.
USER 65532:65532
CMD ["worker", "--help"]
