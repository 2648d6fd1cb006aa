// Command api checks with apidiff that the packages under pkg/ keep the API of
// the last release.
//
// The apidiff command cannot do this alone. To it, a type that has moved to
// another package behind an alias has changed, and it never looks inside that
// type. So both sides are written out as declarations, in which an aliased
// internal type is the public package's own, and apidiff compares those.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
)

var errBroken = errors.New("the API of the last release is broken: restore what is listed as incompatible")

func main() {
	module := flag.String("module", "../..", "the `directory` of the module")
	baseline := flag.String("baseline", "baseline", "the `directory` that holds the API of the last release")
	write := flag.Bool("write", false, "make the module's API the baseline")
	flag.Parse()

	var err error
	if *write {
		err = record(*module, *baseline)
	} else {
		err = check(os.Stdout, *module, *baseline)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "api:", err)
		os.Exit(1)
	}
}

func record(module, baseline string) error {
	current, err := describe(module)
	if err != nil {
		return err
	}
	return current.write(baseline)
}

// check prints every change since the baseline, and fails if one is incompatible.
func check(w io.Writer, module, baseline string) error {
	current, err := describe(module)
	if err != nil {
		return err
	}
	released, err := readAPI(baseline, current.module)
	if err != nil {
		return err
	}
	return compare(w, module, released, current)
}
