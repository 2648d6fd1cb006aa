package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/version"
)

// NewCold returns an empty cold part for an operator of the shard that decides by the given rules. The caller must close it.
func (s Shard) NewCold(ctx context.Context, rules version.Number) *spill.Store {
	resources := s.Resources
	if resources == nil {
		resources = spill.Shared(spill.Limits{})
	}
	store := resources.NewStore(ctx, s.Storage.ChunkSize())
	store.AllowSpills(hasColdPart(rules))
	store.AllowRewrites(false)
	return store
}

// startEmpty gives a new player the operator that the shard has before the first entry of its log.
func (s Shard) startEmpty(ctx context.Context, rules version.Number, p *Player) (err error) {
	p.Cold = s.NewCold(ctx, rules)
	p.Operator, err = newOperator(rules, s.Spec, s.Number, p.Cold, p.emit)
	return err
}

// Close gives back the memory and the disk that the player's state takes. A nil player has none.
func (p *Player) Close() {
	if p != nil && p.Cold != nil {
		p.Cold.Close()
	}
}

// Err returns the failure of the cold part, if it has failed. Whatever the operator has decided or
// said since then is void. A player that plays checks this itself.
func (p *Player) Err() error { return p.Explain(p.Cold.Err()) }

// Explain turns an error of the cold part into a [*Damage], if the fault is in JetStream.
func (p *Player) Explain(err error) error {
	if spill.IsLost(err) {
		return &lostFile{Damage{fmt.Sprintf("a file of snapshot %s is corrupt: %v", p.snapshot, err)}}
	}
	return err
}

// Raise has the operator decide by the newest rules from now on.
func (p *Player) Raise() error {
	p.Cold.AllowSpills(true)
	if err := p.Operator.Raise(); err != nil {
		return errors.Join(err, p.Err())
	}
	p.Cold.FitNow(p.Operator) // the older rules have not told the budget of their state
	return p.Err()
}

// lostFile is the damage of a snapshot's file. It may be found long after the snapshot was restored.
type lostFile struct{ Damage }

func (l *lostFile) Unwrap() error { return &l.Damage }

// IsLostFile reports whether an error is the damage of a snapshot's file. A restore with a [Shard.Cache]
// finds such damage at the start, when the log may still make up for it.
func IsLostFile(err error) bool {
	_, lost := errors.AsType[*lostFile](err)
	return lost
}
