package project

// Reduce says how to boil a project's results down.
type Reduce struct{}

func (r *Reduce) check(*Manifest) error { return nil }

// readReduce reads [reduce], once the rest of the manifest is read.
func readReduce(v *value, m *Manifest) (*Reduce, error) {
	return nil, v.errorf("is not supported by this release of Covey")
}
