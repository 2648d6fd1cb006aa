package match

import "github.com/jetjoin/jetjoin/internal/operator/lookup"

// Tables returns the tables that the Join's rows look up.
func (j *Join) Tables() *lookup.Tables { return j.tables }
