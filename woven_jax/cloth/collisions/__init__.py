"""Contact with props, a free box and the cloth itself."""
