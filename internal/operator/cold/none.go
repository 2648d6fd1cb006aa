package cold

import "iter"

// None is the Store of an operator that keeps everything in memory. It never asks for a spill.
var None Store = none{}

type none struct{}

func (none) Space(string) Space { return emptySpace{} }
func (none) Fit(Hot)            {}
func (none) Fail(error)         {}
func (none) FitPart(Hot)        {}
func (none) Err() error         { return nil }

type emptySpace struct{}

func (emptySpace) Len() int                       { return 0 }
func (emptySpace) Add(Entry)                      { panic("an operator with no cold part has spilled") }
func (emptySpace) Remove(Entry)                   {}
func (emptySpace) Clear()                         {}
func (e emptySpace) Detach() Space                { return e }
func (emptySpace) Get([]byte) (Entry, bool)       { return Entry{}, false }
func (emptySpace) Seek(_, _ []byte) (Entry, bool) { return Entry{}, false }
func (emptySpace) FirstDue() []byte               { return nil }
func (emptySpace) First() (Entry, bool)           { return Entry{}, false }
func (emptySpace) All() iter.Seq[Entry]           { return func(func(Entry) bool) {} }
