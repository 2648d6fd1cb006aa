package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/jetjoin/jetjoin/internal/joinfile/load"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// JoinFile is the flag that names join files, and folders of them.
type JoinFile struct{ Paths []string }

// Register adds the flag to a command.
func (f *JoinFile) Register(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	cmd.Flags().StringArrayVarP(&f.Paths, "config", "c", nil, "the join `file`")
	cobra.CheckErr(cmd.MarkFlagFilename("config", "yaml", "yml"))
}

// AllowSeveral says in the help of a command that it takes several joins.
func AllowSeveral(cmd *cobra.Command) {
	cmd.Flags().Lookup("config").Usage = "a join `file`, or a folder of them; may be repeated"
}

// Load reads the join file, and refuses a second. For a .proto file that is absent,
// the descriptor that is stored with the join will stand in.
func (f *JoinFile) Load() (*spec.Spec, error) { return f.LoadWith(load.IfPresent) }

// LoadWith is Load for a command that has no stored join to turn to.
func (f *JoinFile) LoadWith(protos load.Protos) (*spec.Spec, error) {
	files, err := f.Files()
	if err != nil {
		return nil, err
	}
	if len(files) > 1 {
		return nil, Usage(fmt.Errorf("this command takes one join, but -c names %d files: name one, such as -c %s", len(files), files[0]))
	}
	return load.JoinFile(files[0], protos)
}

// LoadAll reads every join file. A join comes after those that it reads.
func (f *JoinFile) LoadAll(protos load.Protos) ([]*spec.Spec, error) {
	files, err := f.Files()
	if err != nil {
		return nil, err
	}
	return load.Joins(files, protos)
}

// Files returns the paths of the join files, of which there is at least one.
func (f *JoinFile) Files() ([]string, error) {
	if len(f.Paths) == 0 || slices.Contains(f.Paths, "") {
		return nil, Usage(errors.New("name the join file with -c FILE"))
	}
	return load.Files(f.Paths)
}
