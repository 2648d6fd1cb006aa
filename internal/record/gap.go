package record

// GapHeader marks a table's change before which earlier versions of the same key may have been
// lost.
const GapHeader = "Jetjoin-After-Gap"
