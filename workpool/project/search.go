package project

import "github.com/covey-mesh/covey/kernels"

// Search says how each round's tasks follow from the results before.
type Search struct{}

// SearchStatus is how far a search has come.
type SearchStatus struct{}

// Fields describes the parameters that the search varies: none, if s is nil.
func (s *Search) Fields() []kernels.Field { return nil }

func (s *Search) check(*Manifest) error { return nil }

// readSearch reads [search], once the parameters are read. declared is nil if the kernel takes any.
func readSearch(v *value, m *Manifest, declared []kernels.Param) (*Search, error) {
	return nil, v.errorf("is not supported by this release of Covey")
}
