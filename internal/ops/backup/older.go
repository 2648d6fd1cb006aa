package backup

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/embedded"
)

// putAsFiles restores a stream to a server before 2.15, which takes only a stream's files.
// A server in this process makes them, in the temporary directory.
func (r *restorer) putAsFiles(ctx context.Context, s stream) error {
	temporary, err := os.MkdirTemp("", "jetjoin-restore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temporary)
	if err := r.makeFiles(ctx, temporary, s); err != nil {
		return fmt.Errorf("preparing stream %s in %s, for a server before 2.15: %w", s.Config.Name, os.TempDir(), err)
	}
	config, err := json.Marshal(s.Config)
	if err != nil {
		return err
	}
	blocks := filepath.Join(temporary, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams", s.Config.Name, "msgs")
	return r.to.Load(ctx, s.Config, func(w io.Writer) error {
		return compress(w, func(w io.Writer) error { return writeTar(w, config, blocks) })
	})
}

func (r *restorer) makeFiles(ctx context.Context, dir string, s stream) error {
	local, err := embedded.Start(embedded.Config{Store: dir, Tune: func(o *server.Options) { o.MaxPayload = int32(r.to.NATS.MaxPayload()) }})
	if err != nil {
		return err
	}
	pipe, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	defer stop()
	written := make(chan struct{})
	go func() {
		defer close(written)
		w.CloseWithError(r.writeArchive(w, s))
	}()
	_, err = local.GlobalAccount().RestoreStreamV2(&server.StreamConfig{Name: s.Config.Name, Storage: server.FileStorage, AllowMsgTTL: s.Config.AllowMsgTTL}, pipe)
	err = errors.Join(err, pipe.Close(), local.Close())
	<-written
	return err
}

// writeTar leaves out the indexes, which the server makes again in its own format.
func writeTar(w io.Writer, config []byte, blocks string) error {
	out := tar.NewWriter(w)
	add := func(name string, data []byte) error {
		err := out.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(data))})
		if err == nil {
			_, err = out.Write(data)
		}
		return err
	}
	if err := add(server.JetStreamMetaFile, config); err != nil {
		return err
	}
	present, err := os.ReadDir(blocks)
	if err != nil {
		return err
	}
	for _, block := range present {
		if filepath.Ext(block.Name()) != ".blk" {
			continue
		}
		data, err := os.ReadFile(filepath.Join(blocks, block.Name()))
		if err == nil {
			err = add("msgs/"+block.Name(), data)
		}
		if err != nil {
			return err
		}
	}
	return out.Close()
}
