package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/cli"
	"github.com/jetjoin/jetjoin/internal/ops/capacity"
	"github.com/jetjoin/jetjoin/internal/ops/memory"
	"github.com/jetjoin/jetjoin/internal/spill"
)

// resourceFlags say what memory and disk the process may use.
type resourceFlags struct {
	memory capacity.Size
	dir    string
}

func (f *resourceFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(&f.memory, "memory", "what the whole process may use, such as 4GB; state past it goes to disk (default: the container's limit, or else 1GB)")
	cmd.Flags().StringVar(&f.dir, "spill-dir", "", "the `directory` for what does not fit in memory (default: the temporary directory)")
}

// apply checks the limits, holds the garbage collector to them, and returns them. The default directory
// is not checked, because a join that fits in memory needs none.
func (f *resourceFlags) apply() (spill.Limits, error) {
	limits := spill.Limits{Memory: int64(f.memory), Dir: f.dir}
	if err := spill.CheckMemory(limits.Memory); err != nil {
		return limits, cli.Usage(fmt.Errorf("--memory %w", err))
	}
	resources := spill.Shared(limits)
	if f.dir != "" {
		if err := resources.Dir.Check(); err != nil {
			return limits, cli.Usage(err)
		}
	}
	memory.Limit(resources.Memory)
	return limits, nil
}
