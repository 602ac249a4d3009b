#include "api/tables/tables.h"

namespace muster::api::schema {
namespace {

constexpr Field kSliceConstraintFields[] = {
    field<&SliceConstraint::topology>("topology", "The level that must hold each slice whole.",
                                      {kRequired, kNotEmpty, maxLength(63)}),
    field<&SliceConstraint::size>("size", "Pods in one slice.", {kRequired, minimum(1)}),
};
constexpr Object<SliceConstraint> kSliceConstraint{kSliceConstraintFields};

constexpr Field kTopologyRequestFields[] = {
    field<&TopologyRequest::required>("required", "All pods must share one domain of this level.",
                                      {v2(maxLength(63))}),
    field<&TopologyRequest::preferred>(
        "preferred", "The pods share one domain of this level if they can.", {v2(maxLength(63))}),
    field<&TopologyRequest::unconstrained>("unconstrained", "The pods may go to any domains."),
    field<&TopologyRequest::podIndexLabel>("podIndexLabel", "The pod label that gives its rank.",
                                           {v2(maxLength(317))}),
    field<&TopologyRequest::subGroupIndexLabel>(
        "subGroupIndexLabel", "The pod label that numbers its subgroup.", {v2(maxLength(317))}),
    field<&TopologyRequest::subGroupCount>("subGroupCount", "How many subgroups there are."),
    field<&TopologyRequest::podSetGroupName>(
        "podSetGroupName", "Pod sets of one group are placed together.", {v2(maxLength(256))}),
    field<&TopologyRequest::podSetSliceRequiredTopology>(
        "podSetSliceRequiredTopology", "The level that must hold each slice whole.",
        {v2(maxLength(63))}),
    field<&TopologyRequest::podSetSliceSize>("podSetSliceSize", "Pods in one slice."),
    field<&TopologyRequest::podsetSliceRequiredTopologyConstraints>(
        "podsetSliceRequiredTopologyConstraints", kSliceConstraint,
        "Slices within slices, widest first.", {kOnlyV2, maxItems(3)}),
};

constexpr Field kIndividualValuesFields[] = {
    field<&IndividualValues::prefix>("prefix", "Goes before every root.", {maxLength(63)}),
    field<&IndividualValues::suffix>("suffix", "Goes after every root.", {maxLength(63)}),
    field<&IndividualValues::roots>("roots", "The part that differs, for each domain.",
                                    {kRequired, minItems(1), maxItems(100000), maxLength(63)}),
};
constexpr Object<IndividualValues> kIndividualValues{kIndividualValuesFields};

constexpr Field kLevelValuesFields[] = {
    field<&LevelValues::universal>("universal", "The value that all domains share.",
                                   {maxLength(63)}),
    field<&LevelValues::individual>("individual", kIndividualValues, "A value for each domain."),
};
constexpr Object<LevelValues> kLevelValues{kLevelValuesFields};

constexpr Field kPodCountsFields[] = {
    field<&PodCounts::universal>("universal", "The count that all domains share.", {minimum(1)}),
    field<&PodCounts::individual>("individual", "A count for each domain.",
                                  {minItems(1), maxItems(100000), minimum(1)}),
};
constexpr Object<PodCounts> kPodCounts{kPodCountsFields};

constexpr Field kTopologySliceFields[] = {
    field<&TopologySlice::domainCount>("domainCount", "Domains in this slice.",
                                       {kRequired, minimum(1)}),
    field<&TopologySlice::valuesPerLevel>("valuesPerLevel", kLevelValues,
                                          "The domains' label values, in the order of levels.",
                                          {kRequired, minItems(1), maxItems(16)}),
    field<&TopologySlice::podCounts>("podCounts", kPodCounts, "Pods in each domain.", {kRequired}),
};
constexpr Object<TopologySlice> kTopologySlice{kTopologySliceFields};

constexpr Field kDomainFields[] = {
    unkeptList("values", kText, "The domain's label values, in the order of levels.",
               {kRequired, minItems(1), maxItems(16)}),
    unkept("count", kInt32, "Pods in the domain.", {kRequired, minimum(1)}),
};
constexpr Object<Unkept> kDomain{kDomainFields};

constexpr Field kTopologyAssignmentFields[] = {
    field<&TopologyAssignment::levels>("levels", "The node labels that name a domain.",
                                       {kRequired, minItems(1), maxItems(16), v2(maxLength(317))}),
    field<&TopologyAssignment::slices>("slices", kTopologySlice,
                                       "The domains, in runs that share their common parts.",
                                       {kOnlyV2, kRequired, maxItems(1000)}),
    unkeptList("domains", kDomain, "The domains and their pods.", {kOnlyV1, kRequired}),
};

constexpr Field kTopologyLevelFields[] = {
    field<&TopologyLevel::nodeLabel>("nodeLabel", "The node label whose values are its domains.",
                                     {kRequired, kNotEmpty, maxLength(316), kQualifiedName}),
};
constexpr Object<TopologyLevel> kTopologyLevel{kTopologyLevelFields};

constexpr Field kTopologySpecFields[] = {
    field<&TopologySpec::levels>("levels", kTopologyLevel,
                                 "The levels, widest first. They cannot be changed.",
                                 {kRequired, minItems(1), maxItems(16)}),
};
constexpr Object<TopologySpec> kTopologySpec{kTopologySpecFields};

constexpr Field kTopologyFields[] = {
    field<&Topology::spec>("spec", kTopologySpec, "How the nodes are grouped."),
};

}  // namespace

constinit const Object<TopologyRequest> kTopologyRequest{kTopologyRequestFields};
constinit const Object<TopologyAssignment> kTopologyAssignment{kTopologyAssignmentFields};
constinit const Object<Topology> kTopology{kTopologyFields};

}  // namespace muster::api::schema
