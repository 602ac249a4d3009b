#include "api/tables/tables.h"

// Types that belong to Kubernetes.
namespace muster::api::schema {
namespace {

constexpr Field kConditionFields[] = {
    field<&Condition::type>("type", "What the condition is about.",
                            {kRequired, maxLength(316), kQualifiedName}),
    field<&Condition::status>("status", "Whether it holds.",
                              {kRequired, oneOf("True|False|Unknown")}),
    field<&Condition::reason>("reason", "The cause, as one word for programs.",
                              {kRequired, kNotEmpty, maxLength(1024),
                               pattern("^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$")}),
    field<&Condition::message>("message", "The cause, for people.", {kRequired, maxLength(32768)}),
    field<&Condition::lastTransitionTime>("lastTransitionTime", "When the status last changed.",
                                          {kRequired}),
    field<&Condition::observedGeneration>("observedGeneration",
                                          "The generation of the object that it describes.",
                                          {minimum(0), kOmitZero}),
};

constexpr Field kRequirementFields[] = {
    field<&Requirement::key>("key", "The label to test.", {kRequired}),
    field<&Requirement::op>("operator", "In, NotIn, Exists or DoesNotExist.", {kRequired}),
    field<&Requirement::values>("values", "The values for In and NotIn."),
};

constexpr Field kLabelSelectorFields[] = {
    field<&LabelSelector::matchLabels>("matchLabels", "Labels that must have these values."),
    field<&LabelSelector::matchExpressions>("matchExpressions", kRequirement,
                                            "Tests that must all pass."),
};

constexpr Field kTaintFields[] = {
    field<&Taint::key>("key", "The taint's key.", {kRequired}),
    field<&Taint::value>("value", "The taint's value."),
    field<&Taint::effect>("effect", "NoSchedule, PreferNoSchedule or NoExecute.", {kRequired}),
    field<&Taint::timeAdded>("timeAdded", "When the taint was put on.", {kTimestamp}),
};

constexpr Field kTolerationFields[] = {
    field<&Toleration::key>("key", "The key of the taints to tolerate. Empty means any key."),
    field<&Toleration::op>("operator", "Equal, the default, or Exists for any value."),
    field<&Toleration::value>("value", "The value that Equal compares."),
    field<&Toleration::effect>("effect", "The effect to tolerate. Empty means any effect."),
    field<&Toleration::tolerationSeconds>("tolerationSeconds",
                                          "How long a pod stays under a NoExecute taint."),
};

constexpr Field kLimitRangeItemFields[] = {
    field<&LimitRangeItem::type>("type"),
    field<&LimitRangeItem::min>("min"),
    field<&LimitRangeItem::max>("max"),
    field<&LimitRangeItem::defaultLimit>("default"),
    field<&LimitRangeItem::defaultRequest>("defaultRequest"),
};
constexpr Object<LimitRangeItem> kLimitRangeItem{kLimitRangeItemFields};
constexpr Field kLimitRangeSpecFields[] = {
    field<&LimitRangeSpec::limits>("limits", kLimitRangeItem)};
constexpr Object<LimitRangeSpec> kLimitRangeSpec{kLimitRangeSpecFields};
constexpr Field kLimitRangeFields[] = {field<&LimitRange::spec>("spec", kLimitRangeSpec)};

constexpr Field kOverheadFields[] = {field<&RuntimeOverhead::podFixed>("podFixed")};
constexpr Object<RuntimeOverhead> kOverhead{kOverheadFields};
constexpr Field kRuntimeSchedulingFields[] = {
    field<&RuntimeScheduling::nodeSelector>("nodeSelector"),
    field<&RuntimeScheduling::tolerations>("tolerations", kToleration),
};
constexpr Object<RuntimeScheduling> kRuntimeScheduling{kRuntimeSchedulingFields};
constexpr Field kRuntimeClassFields[] = {
    field<&RuntimeClass::overhead>("overhead", kOverhead),
    field<&RuntimeClass::scheduling>("scheduling", kRuntimeScheduling),
};

constexpr Field kPriorityClassFields[] = {
    field<&PriorityClass::value>("value"),
    field<&PriorityClass::globalDefault>("globalDefault"),
};

}  // namespace

constinit const Object<Condition> kCondition{kConditionFields};
constinit const Object<Requirement> kRequirement{kRequirementFields};
constinit const Object<LabelSelector> kLabelSelector{kLabelSelectorFields};
constinit const Object<Taint> kTaint{kTaintFields};
constinit const Object<Toleration> kToleration{kTolerationFields};
constinit const Object<LimitRange> kLimitRange{kLimitRangeFields};
constinit const Object<RuntimeClass> kRuntimeClass{kRuntimeClassFields};
constinit const Object<PriorityClass> kPriorityClass{kPriorityClassFields};

}  // namespace muster::api::schema
