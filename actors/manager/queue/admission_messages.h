#pragma once

#include "messages/internal/manager.capnp.h"
#include "messages/message.h"
#include "policies/admission/admission.h"
#include "policies/config/files/properties.h"

// Carries a submission to policies/admission/, and its decision back. Nothing is decided here.
namespace heddle {

// The result refers to the call's text.
Submission submission_of(wire::Call::Reader call);
TagLimits tag_limits(const Properties& site);
AdmissionContext admission_context(wire::Admit::Reader admit, const SubmissionLimits& limits,
                                   const Properties& site);

// The wire::Admitted from which the application starts.
Message admitted_message(wire::Call::Reader call, const Admission& admission,
                         const ResourceTypes& types, const std::string& queue, Time now);

}  // namespace heddle
