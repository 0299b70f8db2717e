#include "policies/config/files/xml_file.h"

#include <fmt/core.h>
#include <libxml/parser.h>
#include <libxml/parserInternals.h>

#include <algorithm>

#include "policies/model/input_error.h"
#include "policies/model/setting_text.h"

namespace heddle {
namespace {

constexpr size_t kMostXmlDepth = 100;
constexpr size_t kMostIncludeDepth = 16;
constexpr ptrdiff_t kMostXmlTags = 2'000'000;
// libxml2 takes quadratic time over one element's attributes.
constexpr size_t kMostEqualsSignsInTag = 10'000;

std::string_view view_of(const xmlChar* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

bool is_xinclude(const xmlNode* node, std::string_view name) {
  return node->type == XML_ELEMENT_NODE && node->ns != nullptr && view_of(node->name) == name &&
         view_of(node->ns->href).ends_with("/XInclude");
}

using XmlDocument = std::unique_ptr<xmlDoc, decltype(&xmlFreeDoc)>;

// Throws ConfigError.
class XmlReader {
 public:
  XmlReader(Folder& folder, std::vector<std::filesystem::path>& sources)
      : folder_(folder), sources_(sources) {}

  XmlElement read(const std::string& name, size_t depth) {
    const Place file = Place::of_file(name);
    const XmlDocument document = parse(name, file);
    open_files_.push_back(name);
    XmlElement root = convert(xmlDocGetRootElement(document.get()), file, depth);
    open_files_.pop_back();
    return root;
  }

 private:
  [[noreturn]] static void fail(const Place& place, std::string_view text) {
    throw ConfigError({place, std::string(text)});
  }

  void require_bounded_markup(std::string_view bytes, const Place& file) {
    size_t equals_signs = 0;
    for (const char letter : bytes) {
      if (letter == '<') {
        equals_signs = 0;
        if (++tags_ > kMostXmlTags) fail(file, fmt::format("it has over {} tags", kMostXmlTags));
      } else if (letter == '=' && ++equals_signs > kMostEqualsSignsInTag) {
        fail(file, fmt::format("an element has over {} attributes or equals signs",
                               kMostEqualsSignsInTag));
      }
    }
  }

  XmlDocument parse(const std::string& name, const Place& file) {
    sources_.push_back(folder_.resolve(name));
    std::string bytes;
    try {
      bytes = folder_.bytes(name);
    } catch (const InputError& error) {
      fail(file, error.what());
    }
    if (trimmed(bytes).empty()) fail(file, "it is empty; write its XML, or remove it");
    require_bounded_markup(bytes, file);
    const std::unique_ptr<xmlParserCtxt, decltype(&xmlFreeParserCtxt)> parser(xmlNewParserCtxt(),
                                                                              xmlFreeParserCtxt);
    // The first error is the cause, and the later ones follow from it.
    struct FirstError {
      int line = 0;
      std::string message;
    } first;
    xmlSetStructuredErrorFunc(&first, [](void* context, auto* error) {
      auto& kept = *static_cast<FirstError*>(context);
      if (error->level < XML_ERR_ERROR || !kept.message.empty()) return;
      kept = {error->line, error->message == nullptr ? "unreadable" : error->message};
      if (error->code == XML_ERR_INTERNAL_ERROR &&
          error->int1 == static_cast<int>(xmlParserMaxDepth))
        kept.message = "its elements are nested too deep";
    });
    XmlDocument document(
        xmlCtxtReadMemory(parser.get(), bytes.data(), static_cast<int>(bytes.size()), nullptr,
                          nullptr, XML_PARSE_NONET | XML_PARSE_BIG_LINES),
        xmlFreeDoc);
    xmlSetStructuredErrorFunc(nullptr, nullptr);
    if (!document || !first.message.empty()) {
      fail({file.file, first.line},
           fmt::format("the XML is malformed: {}", trimmed(first.message)));
    }
    return document;
  }

  XmlElement convert(const xmlNode* node, const Place& file, size_t depth) {
    XmlElement element{.name = std::string(view_of(node->name)),
                       .place = {file.file, xmlGetLineNo(node)}};
    for (const xmlAttr* attribute = node->properties; attribute != nullptr;
         attribute = attribute->next) {
      XmlElement value{.place = element.place};
      append(attribute->children, value, file, depth + 1);
      element.attributes.emplace_back(view_of(attribute->name), std::move(value.text));
    }
    if (!is_xinclude(node, "include")) append(node->children, element, file, depth + 1);
    return element;
  }

  void append(const xmlNode* node, XmlElement& parent, const Place& file, size_t depth) {
    if (depth > kMostXmlDepth) {
      fail(parent.place, fmt::format("elements are nested more than {} deep", kMostXmlDepth));
    }
    for (; node != nullptr; node = node->next) {
      if (node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE) {
        parent.text += view_of(node->content);
      } else if (node->type == XML_ENTITY_REF_NODE) {
        expand_entity(node, parent, file, depth);
      } else if (is_xinclude(node, "include")) {
        include(node, parent, file, depth);
      } else if (node->type == XML_ELEMENT_NODE) {
        parent.children.push_back(convert(node, file, depth));
      }
    }
  }

  void expand_entity(const xmlNode* node, XmlElement& parent, const Place& file, size_t depth) {
    const xmlEntity* entity = xmlGetDocEntity(node->doc, node->name);
    if (entity == nullptr || entity->etype != XML_INTERNAL_GENERAL_ENTITY) {
      fail(parent.place, fmt::format("&{}; is an external entity, and those are never read; use "
                                     "XInclude",
                                     view_of(node->name)));
    }
    try {
      folder_.charge(static_cast<size_t>(entity->length) + 1);
    } catch (const InputError& error) {
      fail(parent.place, error.what());
    }
    require_bounded_markup(view_of(entity->content), file);
    append(entity->children, parent, file, depth + 1);
  }

  void include(const xmlNode* node, XmlElement& parent, const Place& file, size_t depth) {
    const XmlElement request = convert(node, file, depth);
    const std::string href(trimmed(request.attribute("href").value_or("")));
    const bool is_uri = href.starts_with("file:");
    if (href.empty() || (!is_uri && href.find("://") != std::string::npos)) {
      fail(request.place,
           fmt::format("an include's href must be a local file, not {}", in_quotes(href)));
    }
    if (request.attribute("xpointer") || request.attribute("parse") == "text") {
      fail(request.place, "an include takes a whole XML file: remove its xpointer or parse");
    }
    const std::string name =
        (is_uri ? folder_.resolve(href) : std::filesystem::path(*file.file).parent_path() / href)
            .lexically_normal();
    if (std::ranges::find(open_files_, name) != open_files_.end()) {
      fail(request.place, fmt::format("including {} here makes it include itself", name));
    }
    if (open_files_.size() > kMostIncludeDepth) {
      fail(request.place, fmt::format("includes are nested more than {} deep", kMostIncludeDepth));
    }
    if (folder_.has(name)) {
      parent.children.push_back(read(name, depth));
      return;
    }
    sources_.push_back(folder_.resolve(name));
    const xmlNode* fallback = node->children;
    while (fallback != nullptr && !is_xinclude(fallback, "fallback")) fallback = fallback->next;
    if (fallback == nullptr) {
      fail(request.place,
           fmt::format("the included file {} is missing, and there is no <fallback>", name));
    }
    append(fallback->children, parent, file, depth + 1);
  }

  Folder& folder_;
  std::vector<std::filesystem::path>& sources_;
  std::vector<std::string> open_files_;
  ptrdiff_t tags_ = 0;
};

}  // namespace

std::optional<std::string> XmlElement::attribute(std::string_view key) const {
  for (const auto& [name, value] : attributes) {
    if (name == key) return value;
  }
  return std::nullopt;
}

XmlFile read_xml_file(Folder& folder, const std::string& name, Findings& findings) {
  xmlInitParser();
  XmlFile file;
  try {
    file.root = XmlReader(folder, file.sources).read(name, 0);
  } catch (const ConfigError& error) {
    findings.error(error.finding);
  }
  return file;
}

}  // namespace heddle
