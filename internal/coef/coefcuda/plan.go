package coefcuda

import (
	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/cudadriver"
)

// These are the structures of kernels/coef/plan.cuh, which describes their fields.
//
//nolint:unused // kernels read them
type (
	component struct {
		h, v  uint32
		quant [64]uint16
	}
	image struct {
		blocks                                 cudadriver.Pointer
		across, mcus, mcuBlocks                uint32
		firstComponent, components             uint32
		sampleWidth, sampleHeight, firstSample uint32
	}
	region  struct{ image, x, y, width, height uint32 }
	section struct {
		group, firstRegion, regions, firstSummary uint32
		blocks, height, streams                   uint32
	}
	group struct {
		data                                                   cudadriver.Pointer
		size, failed                                           uint32
		firstImage, images, firstSection, sections, components uint32
		samples, firstPick, maxPicks                           uint32
		firstSummary, summaries                                uint32
	}
	addresses struct {
		components, images, regions, sections, groups, streams, summaries, picks, rows cudadriver.Pointer
		symbols                                                                        uint64
	}
)

const (
	regionSize, streamSize, summarySize = 20, 24, 208

	rounds    = 2  // of fitting
	fitBlocks = 32 // thread blocks that share a group's sample
)

// A plan cuts groups into the sections that thread blocks take, and gives those their scratch memory.
type plan struct {
	components []component
	images     []image
	regions    []region
	sections   []section
	groups     []group

	known map[componentsKey]uint32
	// Fitting is over before the sections are coded, so both number their summaries from 0.
	picks, fitSummaries, summaries int
}

type componentsKey struct {
	first *coef.Component
	count int
}

func (p *plan) set(groups []Group) {
	*p = plan{
		components: p.components[:0], images: p.images[:0], regions: p.regions[:0], sections: p.sections[:0], groups: p.groups[:0],
		known: map[componentsKey]uint32{},
	}
	for i := range groups {
		p.addGroup(&groups[i])
	}
}

func (p *plan) addGroup(from *Group) {
	g := group{data: from.Data, size: uint32(from.Size), firstImage: uint32(len(p.images)), firstSection: uint32(len(p.sections))}
	filled := 0 // sample regions that may have blocks
	for i := range from.Images {
		m := &from.Images[i]
		if g.components = max(g.components, uint32(len(m.Components))); m.MCUs == 0 {
			continue
		}
		size := (&coef.Image{Components: m.Components}).MCUBlocks()
		samples := coef.NewGrid(m.Across, m.MCUs, &m.Components[0], coef.SampleSide)
		for r := range coef.NewGrid(m.Across, m.MCUs, &m.Components[0], coef.RegionSide).Regions {
			p.addRegion(m, r, size)
		}
		p.images = append(p.images, image{
			m.Blocks, uint32(m.Across), uint32(m.MCUs), uint32(size), p.addComponents(m.Components), uint32(len(m.Components)),
			uint32(samples.Width), uint32(samples.Height), g.samples,
		})
		g.samples, filled = g.samples+uint32(samples.Count()), filled+min(samples.Count(), m.MCUs)
		g.summaries = max(g.summaries, uint32(2*samples.Width*size))
	}
	g.images, g.sections = uint32(len(p.images))-g.firstImage, uint32(len(p.sections))-g.firstSection
	// A round picks a region for each step, which is over 47 average regions or a twentieth of all.
	picks := min(filled, filled/47+21)
	g.firstPick, g.maxPicks, g.firstSummary = uint32(p.picks), uint32(picks), uint32(p.fitSummaries)
	p.picks, p.fitSummaries = p.picks+rounds*picks, p.fitSummaries+min(picks, fitBlocks)*int(g.summaries)
	p.groups = append(p.groups, g)
}

func (p *plan) addComponents(components []coef.Component) uint32 {
	key := componentsKey{&components[0], len(components)}
	first, ok := p.known[key]
	if !ok {
		first = uint32(len(p.components))
		p.known[key] = first
		for i := range components {
			c := &components[i]
			p.components = append(p.components, component{uint32(c.H), uint32(c.V), c.Quant})
		}
	}
	return first
}

// addRegion takes a region of the image, and of the group, that will be added next.
func (p *plan) addRegion(m *Image, r coef.Rectangle, mcuBlocks int) {
	number := uint32(len(p.groups))
	if last := len(p.sections) - 1; last < 0 || p.sections[last].group != number || p.sections[last].blocks >= coef.SectionBlocks {
		p.sections = append(p.sections, section{group: number, firstRegion: uint32(len(p.regions)), firstSummary: uint32(p.summaries)})
	}
	s := &p.sections[len(p.sections)-1]
	s.blocks, s.height = s.blocks+uint32(r.Width*r.Height*mcuBlocks), max(s.height, uint32(r.Height))
	// A header may claim far wider rows than the image has MCUs, and those must take no memory.
	if width := min(r.Width, m.MCUs-r.Y*m.Across-r.X); width > 0 {
		p.regions = append(p.regions, region{uint32(len(p.images)), uint32(r.X), uint32(r.Y), uint32(width), uint32(r.Height)})
		s.regions++
		p.summaries = max(p.summaries, int(s.firstSummary)+min(r.Height, 2)*width*mcuBlocks)
	}
}
