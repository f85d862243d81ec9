package app

import "github.com/danielgtaylor/huma/v2"

func (s *server) proofRoutes(api huma.API) {}
